resource "fly_app" "this" {
  name = "killed"
}

resource "fly_deployment" "this" {
  app   = fly_app.this.name
  image = "example/web:v2"

  config = <<-TOML
    primary_region = "ams"

    [processes]
    web = "bin/web"
    worker = "bin/worker"

    [deploy]
    release_command = "bin/migrate"
    strategy = "bluegreen"

    [http_service]
    processes = ["web"]
    internal_port = 80

    [[http_service.checks]]
    path = "/"
    interval = "2s"
    timeout = "1s"
  TOML
}
