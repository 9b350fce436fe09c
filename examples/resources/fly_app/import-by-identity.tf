import {
  to = fly_app.example
  identity = {
    name = "my-app"
  }
}
