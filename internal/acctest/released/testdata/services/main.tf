resource "fly_app" "shop" {
  name = "released-services"
}

resource "fly_postgres_cluster" "main" {
  name             = "main"
  region           = "iad"
  plan             = "performance"
  disk_size_gb     = 20
  pg_major_version = "17"
  postgis_enabled  = true
  pool_mode        = "transaction"
}

resource "fly_postgres_cluster" "fork" {
  name                = "fork"
  source_cluster_id   = fly_postgres_cluster.main.id
  deletion_protection = false
}

resource "fly_postgres_database" "orders" {
  cluster_id = fly_postgres_cluster.main.id
  name       = "orders"
}

resource "fly_postgres_user" "web" {
  cluster_id       = fly_postgres_cluster.main.id
  name             = "web"
  role             = "writer"
  password_version = 1
}

resource "fly_postgres_extension" "postgis" {
  cluster_id = fly_postgres_cluster.main.id
  database   = fly_postgres_database.orders.name
  name       = "postgis"
  schema     = "geo"
}

resource "fly_postgres_attachment" "shop" {
  cluster_id       = fly_postgres_cluster.main.id
  app              = fly_app.shop.name
  database         = fly_postgres_database.orders.name
  user             = fly_postgres_user.web.name
  password_version = fly_postgres_user.web.password_version
}

resource "fly_redis" "cache" {
  name         = "cache"
  region       = "iad"
  plan         = "Fixed 1GB"
  read_regions = ["ams"]
  eviction     = true
  accept_terms = true
}

resource "fly_tigris_bucket" "uploads" {
  name          = "uploads"
  public        = true
  custom_domain = "files.example.com"
  accept_terms  = true
}

resource "fly_egress_ip" "iad" {
  app    = fly_app.shop.name
  region = "iad"
}
