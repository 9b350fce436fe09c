resource "fly_app" "example" {
  name = "my-app"
}

resource "fly_machine" "web" {
  app    = fly_app.example.name
  region = "ams"
  image  = "nginx:1.27"
}

# terraform apply -invoke=action.fly_machine_exec.web
action "fly_machine_exec" "web" {
  config {
    app        = fly_app.example.name
    machine_id = fly_machine.web.id
    command    = ["nginx", "-s", "reload"]
  }
}
