resource "fly_app" "example" {
  name                     = "my-app"
  org                      = "personal"
  assign_shared_ip_address = true
}
