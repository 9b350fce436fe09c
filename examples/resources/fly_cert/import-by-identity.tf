import {
  to = fly_cert.www
  identity = {
    app = "my-app"
    id  = "www.example.com"
  }
}
