data "fly_postgres_backups" "main" {
  cluster_id = "z23750v7myl096d1"
}

output "completed_backups" {
  value = [for backup in data.fly_postgres_backups.main.backups : backup.id if backup.status == "completed"]
}
