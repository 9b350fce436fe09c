import {
  to = fly_ip.public
  identity = {
    app = "my-app"
    id  = "2001:db8::1"
  }
}
