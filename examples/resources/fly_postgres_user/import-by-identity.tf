import {
  to = fly_postgres_user.reports
  identity = {
    cluster_id = "z23750v7myl096d1"
    name       = "reports"
  }
}
