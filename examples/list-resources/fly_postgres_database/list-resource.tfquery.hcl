list "fly_postgres_database" "all" {
  provider = fly

  config {
    cluster_id = "z23750v7myl096d1"
  }
}
