resource "fly_app" "this" {
  name = "released"
}

resource "fly_image_build" "plain" {
  app     = fly_app.this.name
  context = "app"
}

resource "fly_image_build" "full" {
  app        = fly_app.this.name
  config     = "build = { compression = 'zstd', args = { W = 'file' } }"
  context    = "app"
  dockerfile = "Dockerfile"
  target     = "site"
  args       = { V = "one" }
  triggers   = { base = "2026-12" }
  tag        = "stable"
}
