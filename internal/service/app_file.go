package service

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/appconfig"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
)

// This file is for the resources that take a fly.toml in the arguments config and config_format.

// InvalidConfig is the summary of an error about the file.
const InvalidConfig = "Invalid app configuration"

// ConfigFormatAttribute returns the argument config_format.
func ConfigFormatAttribute() schema.StringAttribute {
	formats := []string{string(appconfig.TOML), string(appconfig.JSON), string(appconfig.YAML)}
	return schema.StringAttribute{
		MarkdownDescription: "`toml`, `json` or `yaml`. Default `toml`. With `json`, `config` can be written in HCL, through `jsonencode`.",
		Optional:            true, Validators: []validator.String{stringvalidator.OneOf(formats...)},
	}
}

// RefuseConfig adds the error of a file that cannot be loaded, with its likely cause. It does not quote the text, which may be sensitive.
func RefuseConfig(diags *diag.Diagnostics, err error, config, format types.String) {
	var notes []string
	switch {
	case !errors.Is(err, appconfig.ErrSyntax):
	case looksLikePath(config.ValueString()):
		notes = []string{`config takes the file's text, not its path. Write config = file("fly.toml"), with your own path.`}
	case format.IsNull():
		notes = []string{`If the text is JSON or YAML, set config_format = "json" or "yaml".`}
	}
	diags.AddAttributeError(path.Root("config"), InvalidConfig, framework.Explain(err, notes...))
}

func looksLikePath(text string) bool {
	isOneLine := !strings.Contains(text, "\n")
	return isOneLine && slices.Contains([]string{".toml", ".json", ".yaml", ".yml"}, filepath.Ext(text))
}
