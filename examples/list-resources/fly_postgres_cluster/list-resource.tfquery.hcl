list "fly_postgres_cluster" "all" {
  provider = fly

  config {
    org = "personal"
  }
}
