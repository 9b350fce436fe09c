resource "fly_app" "this" {
  name = "released"
}
resource "fly_token" "it" {

  app    = fly_app.this.name
  name   = "one"
  expiry = "175200h"
}
