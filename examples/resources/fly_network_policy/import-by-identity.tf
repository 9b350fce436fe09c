import {
  to = fly_network_policy.workers
  identity = {
    app = "my-app"
    id  = "01JD3X7Q2M5ABK3X7Q2M5ABK3X"
  }
}
