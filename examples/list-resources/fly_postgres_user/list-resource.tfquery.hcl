list "fly_postgres_user" "all" {
  provider = fly

  config {
    cluster_id = "z23750v7myl096d1"
  }
}
