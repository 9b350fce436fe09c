resource "fly_app" "example" {
  name = "my-app"
}

resource "fly_ip" "public" {
  app  = fly_app.example.name
  type = "v6"
}

# Reached as my-app.flycast by the apps in the network "tenant".
resource "fly_ip" "flycast" {
  app     = fly_app.example.name
  type    = "private_v6"
  network = "tenant"
}
