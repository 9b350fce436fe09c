package machineconfig

import (
	"encoding/base64"
	"unicode/utf8"

	"github.com/hashicorp/terraform-plugin-framework/types"
	"golang.org/x/text/unicode/norm"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/field"
)

// The attributes that are the source of a file's content.
const (
	contentKey       = "content"
	contentBase64Key = "content_base64"
	secretNameKey    = "secret_name"
	imageConfigKey   = "image_config"
)

func files(o owner) field.Field {
	return field.ListOf(field.NewObject("Files to write into "+o.doc("the machine", "each member")+" before it starts. Each has exactly one source. "+
		"Anyone who can read a machine's config can read `content` and `content_base64`. "+filesLimit.String(), field.Fields{
		"guest_path":     field.String("The file's absolute path.", field.AbsolutePath).Required(),
		"mode":           field.Int64("Its permission bits as a number, such as `parseint(\"644\", 8)`. Default: Fly's choice.", field.Between(0, 0o7777)),
		contentKey:       field.String("Its content, as text.", field.NotEmpty),
		contentBase64Key: field.String("Its content, in base64.", field.NotEmpty, validBase64),
		secretNameKey:    field.String("The app secret that holds its content, in base64.", field.NotEmpty),
		imageConfigKey:   field.String("An image whose config is its content.", field.NotEmpty),
	}, oneSource).Translated(field.Translation{ToAPI: contentToRawValue, FromAPI: rawValueToContent})).Unordered("guest_path")
}

func validBase64(value types.String) string {
	if _, err := base64.StdEncoding.DecodeString(value.ValueString()); err != nil {
		return "must be base64, as filebase64() gives; for text, use content"
	}
	return ""
}

func oneSource(file types.Object) string {
	sources, count := []string{contentKey, contentBase64Key, secretNameKey, imageConfigKey}, 0
	for _, name := range sources {
		if has(file, name) {
			count++
		}
	}
	if count == 1 || hasUnknown(file, sources...) {
		return ""
	}
	return "needs exactly one of content, content_base64, secret_name and image_config"
}

func contentToRawValue(file, _ map[string]any) {
	delete(file, "raw_value")
	if text, ok := file[contentKey].(string); ok {
		file["raw_value"] = base64.StdEncoding.EncodeToString([]byte(text))
	} else if encoded, ok := file[contentBase64Key]; ok {
		file["raw_value"] = encoded
	}
	delete(file, contentKey)
	delete(file, contentBase64Key)
}

func rawValueToContent(file map[string]any, prior field.Attributes) {
	encoded, _ := file["raw_value"].(string)
	content, err := base64.StdEncoding.DecodeString(encoded)
	wasBase64 := prior[contentBase64Key] != nil && framework.IsSet(prior[contentBase64Key])
	// Terraform normalises strings, which would change text that is not normal already.
	if wasBase64 || err != nil || !utf8.Valid(content) || !norm.NFC.IsNormal(content) {
		file[contentBase64Key] = encoded
	} else {
		file[contentKey] = string(content)
	}
}
