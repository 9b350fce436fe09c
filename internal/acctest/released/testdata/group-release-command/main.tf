resource "fly_app" "this" {
  name = "released-group"
}

resource "fly_machine_group" "web" {
  app             = fly_app.this.name
  name            = "web"
  regions         = { ams = 2 }
  image           = "example/web:v1"
  strategy        = "rolling"
  release_command = ["bin/migrate"]
  env             = { MODE = "production" }
  services = [{
    internal_port = 80
    ports         = [{ port = 443, handlers = ["tls", "http"] }]
    checks        = [{ type = "http", path = "/", interval = "2s", timeout = "1s" }]
  }]
}
