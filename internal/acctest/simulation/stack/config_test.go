package stack

import "fmt"

const (
	app = "shop"

	clusterAddress    = "fly_postgres_cluster.shop"
	databaseAddress   = "fly_postgres_database.shop"
	userAddress       = "fly_postgres_user.shop"
	attachmentAddress = "fly_postgres_attachment.shop"
	bucketAddress     = "fly_tigris_bucket.shop"
	secretsAddress    = "fly_secrets.shop"
	deploymentAddress = "fly_deployment.shop"

	databaseName = "orders"
	urlName      = "DATABASE_URL"
	keyName      = "AWS_SECRET_ACCESS_KEY"
	badImage     = "emulator/crash"
)

// config is what the user has written.
type config struct {
	Image, Secret, User string
	PasswordVersion     int
	IsPooled, Sleeps    bool
	IsProtected         bool
	// The rest says which references the user has taken the trouble to write.
	PassesPasswordVersion, PassesAttachmentVersion, PassesSecretsVersion bool
}

func (c config) hcl() string {
	passwordVersion := "null"
	if c.PassesPasswordVersion {
		passwordVersion = userAddress + ".password_version"
	}
	file := fmt.Sprintf("primary_region = 'ams'\n[http_service]\ninternal_port = 80\nauto_start_machines = %[1]t\nauto_stop_machines = %[1]t", c.Sleeps)
	return fmt.Sprintf(`
resource "fly_postgres_cluster" "shop" {
  name                = "shop"
  region              = "ams"
  plan                = "basic"
  deletion_protection = %[1]t
}
resource "fly_postgres_database" "shop" {
  cluster_id          = fly_postgres_cluster.shop.id
  name                = "orders"
  deletion_protection = %[1]t
}
resource "fly_postgres_user" "shop" {
  cluster_id       = fly_postgres_cluster.shop.id
  name             = %[2]q
  password_version = %[3]d
}
resource "fly_postgres_attachment" "shop" {
  cluster_id       = fly_postgres_cluster.shop.id
  app              = "shop"
  database         = fly_postgres_database.shop.name
  user             = fly_postgres_user.shop.name
  pooled           = %[4]t
  password_version = %[5]s
}
resource "fly_tigris_bucket" "shop" {
  name                = "shop"
  accept_terms        = true
  deletion_protection = %[1]t
}
resource "fly_secrets" "shop" {
  app    = "shop"
  values = merge(fly_tigris_bucket.shop.environment, { S = %[6]q })
}
resource "fly_deployment" "shop" {
  app                 = "shop"
  image               = %[7]q
  config              = %[8]q
  scale               = { app = { ams = 2 } }
  min_secrets_version = %[9]s
  depends_on          = [fly_secrets.shop, fly_postgres_attachment.shop]
}`, c.IsProtected, c.User, c.PasswordVersion, c.IsPooled, passwordVersion, c.Secret, c.Image, file, c.minSecretsVersion())
}

func (c config) minSecretsVersion() string {
	const ofSecrets, ofAttachment = secretsAddress + ".version", attachmentAddress + ".secrets_version"
	switch {
	case c.PassesSecretsVersion && c.PassesAttachmentVersion:
		return "max(" + ofSecrets + ", " + ofAttachment + ")"
	case c.PassesSecretsVersion:
		return ofSecrets
	case c.PassesAttachmentVersion:
		return ofAttachment
	}
	return "null"
}
