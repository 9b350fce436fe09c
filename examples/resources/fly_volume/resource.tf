resource "fly_app" "example" {
  name = "my-app"
}

resource "fly_volume" "data" {
  app    = fly_app.example.name
  name   = "data"
  region = "ams"
  size   = 10
}

resource "fly_volume" "copy" {
  app              = fly_app.example.name
  name             = "copy"
  region           = "ams"
  size             = 10
  source_volume_id = fly_volume.data.id
}
