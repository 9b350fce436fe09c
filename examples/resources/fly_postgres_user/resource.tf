resource "fly_postgres_cluster" "main" {
  name   = "shop"
  region = "iad"
  plan   = "basic"
}

resource "fly_postgres_user" "reports" {
  cluster_id       = fly_postgres_cluster.main.id
  name             = "reports"
  role             = "reader"
  password_version = 1
}
