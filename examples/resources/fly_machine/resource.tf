resource "fly_app" "example" {
  name = "my-app"
}

resource "fly_ip" "v6" {
  app  = fly_app.example.name
  type = "v6"
}

resource "fly_machine" "web" {
  app    = fly_app.example.name
  region = "ams"
  image  = "nginx:1.27"
  cpus   = 2
  memory = 1024
  env    = { LOG_LEVEL = "info" }

  services = [{
    internal_port = 80
    ports         = [{ port = 443, handlers = ["tls", "http"] }]
    checks        = [{ type = "http", path = "/", interval = "15s", timeout = "2s" }]
  }]
}
