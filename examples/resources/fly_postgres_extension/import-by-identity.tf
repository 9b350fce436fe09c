import {
  to = fly_postgres_extension.vector
  identity = {
    cluster_id = "z23750v7myl096d1"
    database   = "fly-db"
    name       = "vector"
  }
}
