resource "fly_app" "this" {
  name = "released-scaled-down"
}

resource "fly_deployment" "this" {
  app   = fly_app.this.name
  image = "example/web:v1"
  scale = { db = { ams = 2 } }

  config = <<-TOML
    primary_region = "ams"

    [processes]
    db = "bin/db"
    worker = "bin/worker"

    [deploy]
    release_command = "bin/migrate"

    [[mounts]]
    processes = ["db"]
    source = "data"
    destination = "/data"
  TOML
}
