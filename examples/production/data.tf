resource "fly_postgres_cluster" "shop" {
  name                = local.name
  region              = local.region
  plan                = var.postgres_plan
  deletion_protection = var.protected
}

resource "fly_postgres_user" "shop" {
  cluster_id       = fly_postgres_cluster.shop.id
  name             = "shop"
  password_version = var.password_version
}

resource "fly_postgres_database" "shop" {
  cluster_id          = fly_postgres_cluster.shop.id
  name                = "shop"
  deletion_protection = var.protected

  # A destroy then drops the database first. Fly does not delete a user who owns tables.
  depends_on = [fly_postgres_user.shop]
}

resource "fly_postgres_extension" "citext" {
  cluster_id = fly_postgres_cluster.shop.id
  database   = fly_postgres_database.shop.name
  name       = "citext"

  # Without this, a destroy fails while a column has the extension's type.
  force_destroy = !var.protected
}

resource "fly_postgres_attachment" "shop" {
  cluster_id       = fly_postgres_cluster.shop.id
  app              = fly_app.shop.name
  database         = fly_postgres_database.shop.name
  user             = fly_postgres_user.shop.name
  password_version = fly_postgres_user.shop.password_version
}

resource "fly_redis" "jobs" {
  name                = "${local.name}-jobs"
  region              = local.region
  accept_terms        = true
  deletion_protection = var.protected
}

resource "fly_tigris_bucket" "uploads" {
  name                = "${local.name}-uploads"
  public              = false
  accept_terms        = true
  deletion_protection = var.protected
}
