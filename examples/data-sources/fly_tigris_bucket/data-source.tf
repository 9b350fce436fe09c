data "fly_tigris_bucket" "uploads" {
  name = "shop-uploads"
}

output "uploads_endpoint" {
  value = data.fly_tigris_bucket.uploads.endpoint
}
