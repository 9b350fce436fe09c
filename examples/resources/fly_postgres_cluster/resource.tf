resource "fly_postgres_cluster" "main" {
  name   = "shop"
  region = "iad"
  plan   = "basic"
}

# A copy with the same data and settings.
resource "fly_postgres_cluster" "preview" {
  name                = "shop-preview"
  source_cluster_id   = fly_postgres_cluster.main.id
  deletion_protection = false
}
