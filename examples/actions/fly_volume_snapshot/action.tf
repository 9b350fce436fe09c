resource "fly_app" "example" {
  name = "my-app"
}

resource "fly_volume" "data" {
  app    = fly_app.example.name
  name   = "data"
  region = "ams"
  size   = 10
}

# Fly takes a snapshot only of a volume that has been mounted.
resource "fly_machine" "db" {
  app    = fly_app.example.name
  region = fly_volume.data.region
  image  = "redis:7"
  mounts = [{ volume = fly_volume.data.id, path = "/data" }]
}

# terraform apply -invoke=action.fly_volume_snapshot.data
action "fly_volume_snapshot" "data" {
  config {
    app       = fly_app.example.name
    volume_id = fly_volume.data.id
  }
}
