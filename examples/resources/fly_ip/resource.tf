resource "fly_app" "example" {
  name = "my-app"
}

resource "fly_ip" "public" {
  app  = fly_app.example.name
  type = "v6"
}

# Apps in the network "tenant" reach this address as my-app.flycast.
resource "fly_ip" "flycast" {
  app     = fly_app.example.name
  type    = "private_v6"
  network = "tenant"
}
