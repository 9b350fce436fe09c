resource "fly_app" "example" {
  name = "my-app"
}

resource "fly_volume" "data" {
  app    = fly_app.example.name
  name   = "data"
  region = "ams"
  size   = 10
}

# terraform apply -invoke=action.fly_volume_snapshot.data
action "fly_volume_snapshot" "data" {
  config {
    app       = fly_app.example.name
    volume_id = fly_volume.data.id
  }
}
