data "fly_releases" "shop" {
  app = "my-app"
}

# To go back, give one of these to the image of the fly_deployment.
output "images_by_version" {
  value = { for r in data.fly_releases.shop.releases : r.version => r.image if r.status == "complete" }
}
