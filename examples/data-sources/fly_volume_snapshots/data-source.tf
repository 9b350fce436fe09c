data "fly_volume_snapshots" "example" {
  app       = "my-app"
  volume_id = "vol_4m2k7v1zmp8l524y"
}

output "newest_snapshot" {
  value = try(data.fly_volume_snapshots.example.snapshots[0].id, null)
}
