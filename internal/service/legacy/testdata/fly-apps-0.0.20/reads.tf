data "fly_app" "shop" {
  name = fly_app.shop.name
}

data "fly_ip" "v4" {
  app     = fly_app.shop.name
  address = fly_ip.v4.address
}

data "fly_volume" "ledger" {
  app = fly_app.shop.name
  id  = fly_volume.ledger.id
}

data "fly_cert" "shop" {
  app      = fly_app.shop.name
  hostname = fly_cert.shop.hostname
}

output "app_shop" {
  value = tomap({
    id     = fly_app.shop.id
    org    = fly_app.shop.org
    orgid  = fly_app.shop.orgid
    appurl = fly_app.shop.appurl
  })
}

output "ip_v4" {
  value = tomap({
    id      = fly_ip.v4.id
    address = fly_ip.v4.address
    region  = fly_ip.v4.region
  })
}

output "cert_shop" {
  value = tomap({
    id                        = fly_cert.shop.id
    check                     = jsonencode(fly_cert.shop.check)
    dnsvalidationhostname     = fly_cert.shop.dnsvalidationhostname
    dnsvalidationtarget       = fly_cert.shop.dnsvalidationtarget
    dnsvalidationinstructions = fly_cert.shop.dnsvalidationinstructions
  })
}

output "volume_ledger" {
  value = tomap({
    id = fly_volume.ledger.id
  })
}

output "machine_db" {
  value = tomap({
    id        = fly_machine.db.id
    name      = fly_machine.db.name
    privateip = fly_machine.db.privateip
    cputype   = fly_machine.db.cputype
    cpus      = jsonencode(fly_machine.db.cpus)
    memorymb  = jsonencode(fly_machine.db.memorymb)
  })
}

output "data_app_shop" {
  value = tomap({
    id             = data.fly_app.shop.id
    name           = data.fly_app.shop.name
    appurl         = data.fly_app.shop.appurl
    hostname       = data.fly_app.shop.hostname
    status         = data.fly_app.shop.status
    deployed       = jsonencode(data.fly_app.shop.deployed)
    ipaddresses    = jsonencode(data.fly_app.shop.ipaddresses)
    healthchecks   = jsonencode(data.fly_app.shop.healthchecks)
    currentrelease = data.fly_app.shop.currentrelease
  })
}

output "data_ip_v4" {
  value = tomap({
    type    = data.fly_ip.v4.type
    region  = data.fly_ip.v4.region
    address = data.fly_ip.v4.address
  })
}

output "data_volume_ledger" {
  value = tomap({
    id     = data.fly_volume.ledger.id
    name   = data.fly_volume.ledger.name
    region = data.fly_volume.ledger.region
    size   = jsonencode(data.fly_volume.ledger.size)
  })
}

output "data_cert_shop" {
  value = tomap({
    hostname                  = data.fly_cert.shop.hostname
    check                     = jsonencode(data.fly_cert.shop.check)
    dnsvalidationhostname     = data.fly_cert.shop.dnsvalidationhostname
    dnsvalidationtarget       = data.fly_cert.shop.dnsvalidationtarget
    dnsvalidationinstructions = data.fly_cert.shop.dnsvalidationinstructions
  })
}
