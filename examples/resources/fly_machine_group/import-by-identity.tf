import {
  to = fly_machine_group.web
  identity = {
    app = "my-app"
    id  = "web"
  }
}
