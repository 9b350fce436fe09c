resource "fly_postgres_cluster" "main" {
  name   = "shop"
  region = "iad"
  plan   = "basic"
}

resource "fly_postgres_extension" "vector" {
  cluster_id = fly_postgres_cluster.main.id
  name       = "vector"
}
