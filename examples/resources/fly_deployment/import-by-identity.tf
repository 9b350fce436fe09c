import {
  to = fly_deployment.shop
  identity = {
    app = "my-app"
  }
}
