resource "fly_app" "this" {
  name = "released"
}
resource "fly_task" "it" {
  app     = fly_deployment.d.app
  name    = "one"
  command = ["one"]
}
resource "fly_deployment" "d" {
  app    = fly_app.this.name
  config = "primary_region = 'ams'\nprocesses = { web = 'bin/web' }"
  image  = "nginx"
  ha     = false
}
