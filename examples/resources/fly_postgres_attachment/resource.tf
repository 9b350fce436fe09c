resource "fly_app" "shop" {
  name = "my-app"
}

resource "fly_postgres_cluster" "main" {
  name   = "shop"
  region = "iad"
  plan   = "basic"
}

resource "fly_postgres_attachment" "shop" {
  cluster_id = fly_postgres_cluster.main.id
  app        = fly_app.shop.name
}

resource "fly_machine" "web" {
  app                 = fly_app.shop.name
  region              = "iad"
  image               = "nginx:1.27"
  min_secrets_version = fly_postgres_attachment.shop.secrets_version
}
