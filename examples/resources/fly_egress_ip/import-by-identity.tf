import {
  to = fly_egress_ip.iad
  identity = {
    app = "my-app"
    v4  = "192.0.2.7"
    v6  = "2001:db8::7"
  }
}
