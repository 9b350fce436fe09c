resource "fly_app" "shop" {
  name = "example-shop"
}

resource "fly_ip" "v6" {
  app  = fly_app.shop.name
  type = "v6"
}

resource "fly_machine_group" "web" {
  app     = fly_app.shop.name
  name    = "web"
  regions = { ams = 3, iad = 2 }
  image   = "nginx:1.27"
  memory  = 512

  # A temporary machine tests a new config first. Then the group's machines update two at a time.
  strategy        = "canary"
  max_unavailable = 2

  services = [{
    internal_port = 80
    ports         = [{ port = 443, handlers = ["tls", "http"] }]
    checks        = [{ type = "http", path = "/", interval = "10s", timeout = "2s" }]
  }]
}
