import {
  to = fly_machine.web
  identity = {
    app = "my-app"
    id  = "3d8d9016b25e89"
  }
}
