resource "fly_app" "this" {
  name = "released"
}
resource "fly_network_policy" "it" {
  selector = { all = true }
  app      = fly_app.this.name
  name     = "one"
  rules    = [{ direction = "egress", ports = [{ protocol = "tcp", port = 443 }] }]
}
