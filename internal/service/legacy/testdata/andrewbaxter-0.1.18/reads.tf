data "fly_app" "shop" {
  name = fly_app.shop.name
}

data "fly_ip" "v4" {
  app = fly_app.shop.name
  id  = fly_ip.v4.id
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
    id                = fly_app.shop.id
    org               = fly_app.shop.org
    org_id            = fly_app.shop.org_id
    app_url           = fly_app.shop.app_url
    shared_ip_address = fly_app.shop.shared_ip_address
  })
}

output "ip_v4" {
  value = tomap({
    id      = fly_ip.v4.id
    address = fly_ip.v4.address
    region  = fly_ip.v4.region
  })
}

output "ip_flycast" {
  value = tomap({
    id      = fly_ip.flycast.id
    address = fly_ip.flycast.address
    region  = fly_ip.flycast.region
  })
}

output "cert_shop" {
  value = tomap({
    id                          = fly_cert.shop.id
    check                       = jsonencode(fly_cert.shop.check)
    dns_validation_hostname     = fly_cert.shop.dns_validation_hostname
    dns_validation_target       = fly_cert.shop.dns_validation_target
    dns_validation_instructions = fly_cert.shop.dns_validation_instructions
  })
}

output "volume_ledger" {
  value = tomap({
    id = fly_volume.ledger.id
  })
}

output "machine_db" {
  value = tomap({
    id         = fly_machine.db.id
    name       = fly_machine.db.name
    private_ip = fly_machine.db.private_ip
    cpu_type   = fly_machine.db.cpu_type
    cpus       = jsonencode(fly_machine.db.cpus)
    memory     = jsonencode(fly_machine.db.memory)
  })
}

output "data_app_shop" {
  value = tomap({
    id              = data.fly_app.shop.id
    name            = data.fly_app.shop.name
    appurl          = data.fly_app.shop.appurl
    hostname        = data.fly_app.shop.hostname
    status          = data.fly_app.shop.status
    deployed        = jsonencode(data.fly_app.shop.deployed)
    ipaddresses     = jsonencode(data.fly_app.shop.ipaddresses)
    healthchecks    = jsonencode(data.fly_app.shop.healthchecks)
    currentrelease  = data.fly_app.shop.currentrelease
    sharedipaddress = data.fly_app.shop.sharedipaddress
  })
}

output "data_ip_v4" {
  value = tomap({
    id      = data.fly_ip.v4.id
    type    = data.fly_ip.v4.type
    region  = data.fly_ip.v4.region
    address = data.fly_ip.v4.address
  })
}

output "data_volume_ledger" {
  value = tomap({
    id        = data.fly_volume.ledger.id
    name      = data.fly_volume.ledger.name
    region    = data.fly_volume.ledger.region
    size      = jsonencode(data.fly_volume.ledger.size)
    encrypted = jsonencode(data.fly_volume.ledger.encrypted)
  })
}

output "data_cert_shop" {
  value = tomap({
    hostname                    = data.fly_cert.shop.hostname
    check                       = jsonencode(data.fly_cert.shop.check)
    dns_validation_hostname     = data.fly_cert.shop.dns_validation_hostname
    dns_validation_target       = data.fly_cert.shop.dns_validation_target
    dns_validation_instructions = data.fly_cert.shop.dns_validation_instructions
  })
}
