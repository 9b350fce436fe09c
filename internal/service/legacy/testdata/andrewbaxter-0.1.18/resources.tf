resource "fly_app" "shop" {
  name                     = "orchard"
  org                      = "growers"
  assign_shared_ip_address = true
}

resource "fly_ip" "v4" {
  app  = fly_app.shop.name
  type = "v4"
}

resource "fly_ip" "v6" {
  app    = fly_app.shop.id
  type   = "v6"
  region = "lhr"
}

resource "fly_ip" "flycast" {
  app  = fly_app.shop.name
  type = "private_v6"
}

resource "fly_cert" "shop" {
  app      = fly_app.shop.name
  hostname = "shop.example.org"
}

# Fly has retired sea.
resource "fly_volume" "ledger" {
  app    = fly_app.shop.name
  name   = "ledger"
  region = "sea"
  size   = 10
}

resource "fly_volume" "cache" {
  app       = fly_app.shop.name
  name      = "page_cache"
  region    = "lhr"
  size      = 1
  encrypted = false
}

resource "fly_machine" "db" {
  app      = fly_app.shop.name
  region   = "sea"
  image    = "registry.fly.io/orchard:v1"
  cpu_type = "performance"
  cpus     = 2
  memory   = 4096
  exec     = ["/bin/db", "--serve"]
  mounts   = [{ volume = fly_volume.ledger.id, path = "/ledger" }]
}

resource "fly_machine" "cache" {
  app        = fly_app.shop.name
  name       = "cache"
  region     = "lhr"
  image      = "registry.fly.io/orchard:v1"
  entrypoint = ["/bin/cache"]
  cmd        = ["--port", "6379"]
  mounts     = [{ volume = fly_volume.cache.name, path = "/cache" }]
}

resource "fly_machine" "web" {
  app    = fly_app.shop.name
  name   = "web"
  region = "lhr"
  image  = "registry.fly.io/orchard:v1"
  memory = 512
  env    = { DATABASE = fly_machine.db.private_ip, WORKERS = 4 }
  services = [{
    protocol      = "tcp"
    internal_port = 8080
    ports = [
      { port = 443, handlers = ["tls", "http"] },
      { port = 80, handlers = ["http"], force_https = true },
      { port = 7000 },
      { start_port = 9000, end_port = 9010 },
    ]
  }]
}
