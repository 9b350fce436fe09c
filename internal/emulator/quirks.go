package emulator

import "reflect"

// Quirks holds one switch for each point on which the evidence about Fly is missing or
// conflicts. A correct client works with each switch on or off. In the comments below, to echo
// a config is to return it in API replies.
type Quirks struct {
	// FillRestart echoes an omitted restart as on-failure with 10 retries, not {}.
	FillRestart bool
	// FillGuest completes a partial guest with the defaults.
	FillGuest bool
	// ExpandSize echoes a size preset as a guest.
	ExpandSize bool
	// ClampCheckDurations echoes service checks' durations clamped to 1-60 s.
	ClampCheckDurations bool
	// NormalizeImage echoes the image with its registry and tag spelt out.
	NormalizeImage bool
	// EchoEmptyDNS echoes an omitted dns as {}.
	EchoEmptyDNS bool

	// RealPersonalSlug shows [PersonalRawSlug] in REST replies, not "personal".
	RealPersonalSlug bool
	// AppOmitsNetwork leaves the network out of a single app; the list has it.
	AppOmitsNetwork bool
	// AppDeleteNeedsForce requires force to delete an app with started machines.
	AppDeleteNeedsForce bool
	// GoneAppRefusesChildren answers 403 for a missing app's machines, and 401 for anything
	// else inside it, in place of 404.
	GoneAppRefusesChildren bool
	// NoAffinityCookie sets no cookie when an app is created, so every client has to wait
	// until the app has reached each route.
	NoAffinityCookie bool

	// UpdateStartsStopped starts a stopped machine on update, unless skip_launch.
	UpdateStartsStopped bool
	// UnpullableUpdateFails leaves a machine "failed", with the new version, if an update's image
	// cannot be pulled. Otherwise the update is reverted and the former version goes on.
	UnpullableUpdateFails bool
	// SkipLaunchRestsCreated leaves an unlaunched machine "created", not "stopped".
	SkipLaunchRestsCreated bool
	// StartRefusesStarted answers 412 to starting a started machine.
	StartRefusesStarted bool
	// StartRefusesScheduled answers 412 to starting a machine with a schedule.
	StartRefusesScheduled bool
	// QuickExitRefusesStart answers 409 "machine exited abruptly" to the start of a process that ends at once,
	// after that process has run.
	QuickExitRefusesStart bool
	// StartRefusedAfterStop answers 412 to a start for a moment after a machine that was asked to stop reads "stopped".
	StartRefusedAfterStop bool
	// ExitInMonitorEvent puts an event's exit_event under request.MonitorEvent, not directly under request.
	ExitInMonitorEvent bool
	// SettledNeverAnswers lets a wait that names only "settled" time out, whatever the machine's state.
	SettledNeverAnswers bool
	// UnreachableShowsConfig keeps the config in a machine whose host is unreachable.
	UnreachableShowsConfig bool
	// NewMachineHidden answers 404 for a machine just after its create.
	NewMachineHidden bool
	// WaitStoppedNeedsVersion answers 400 to a wait for "stopped" that names no version.
	WaitStoppedNeedsVersion bool
	// ConflictsAre412 answers 412 to a missing nonce or a stale current_version
	// (otherwise 409) and to a change of volume (otherwise 400).
	ConflictsAre412 bool
	// ShortLeases makes a lease last 5 s by default, not 30, and 60 s at most.
	ShortLeases bool
	// DuplicateNameIs422 answers 422, not 409, to a machine name that is taken.
	DuplicateNameIs422 bool
	// NameFreedAtDelete frees a machine's name before it is destroyed.
	NameFreedAtDelete bool
	// PruneDestroyed answers 404 for a machine as soon as it is destroyed.
	PruneDestroyed bool
	// ReresolveTag resolves an unchanged image tag again on update.
	ReresolveTag bool
	// StaleChecks shows the previous version's check results after an update.
	StaleChecks bool
	// MetadataResetsChecks empties a started machine's check results when its metadata is
	// written or deleted, and takes it out of service until they pass again.
	MetadataResetsChecks bool

	// DocumentedSpellingsOnly reads only app_name, force, instance_id and a ttl
	// in the body, ignoring name, kill, version and a ttl in the query.
	DocumentedSpellingsOnly bool
	// CreatesAnswer201 answers writes of IPs and secrets with 201, not 200.
	CreatesAnswer201 bool
	// RetryAfter gives a 429 a Retry-After header and a plain-text body.
	RetryAfter bool
	// RateLimitMachinesOnly exempts volumes, secrets, IPs and certificates.
	RateLimitMachinesOnly bool
	// LowercaseRegionKeys spells the region list's keys "regions" and "nearest".
	LowercaseRegionKeys bool

	// LongSecretDigests gives digests of 32 digits that differ with every write.
	LongSecretDigests bool
	// ShowSecrets honours show_secrets, which is otherwise ignored.
	ShowSecrets bool
	// StartLoadsSecrets lets a stop and start pick up new secrets.
	StartLoadsSecrets bool
	// SlowSecrets briefly serves the former secrets to lists and boots that do
	// not ask for the new version.
	SlowSecrets bool
	// FutureSecretsRefused answers 412 to a secrets version that does not exist.
	FutureSecretsRefused bool

	// SecondSharedIPRefused refuses a second shared_v4, which otherwise returns
	// the first.
	SecondSharedIPRefused bool
	// RepeatedIPReturnsFirst answers a repeat of an IP request with the address
	// that the first one got.
	RepeatedIPReturnsFirst bool
	// FlycastOmitsNetwork leaves the network out of Flycast addresses.
	FlycastOmitsNetwork bool

	// DeletedVolumeIs404 answers 404 to GET and DELETE of a soft-deleted volume.
	DeletedVolumeIs404 bool
	// SameSizeExtendRefused refuses to extend a volume to its present size.
	SameSizeExtendRefused bool
	// VolumeSizeErrorsAre422 answers 422, not 400, to a size out of bounds.
	VolumeSizeErrorsAre422 bool

	// OtherCertificateStatuses says "awaiting_configuration" and "ready" for
	// "pending_validation" and "active".
	OtherCertificateStatuses bool
	// ConfiguredBeforeIssued needs two checks of a certificate: the first marks it as
	// configured, and the second issues it.
	ConfiguredBeforeIssued bool
	// CaseSensitiveHostnames matches a certificate's hostname in a path exactly;
	// it is stored in lower case either way.
	CaseSensitiveHostnames bool
	// SecondCustomCertificateRefused refuses an upload for a hostname that has a certificate of
	// the user's own. Otherwise the upload replaces that.
	SecondCustomCertificateRefused bool
	// DuplicateCertificateIs409 answers 409, not 422, to a repeated hostname.
	DuplicateCertificateIs409 bool

	// ReleasesNeedGraphQL answers 403 to every REST call about releases.
	ReleasesNeedGraphQL bool
	// FailedReleaseBecomesCurrent makes the newest release current even if it failed or was interrupted.
	FailedReleaseBecomesCurrent bool
	// ReleaseCreateAnswers201 answers the create of a release with 201, not 200.
	ReleaseCreateAnswers201 bool
	// LogsRefuseDeployTokens answers 401 when an app's deploy token asks for its logs.
	LogsRefuseDeployTokens bool
	// RegistryWantsBearer makes the registry challenge with Bearer, not Basic.
	RegistryWantsBearer bool

	// ClusterNamesRepeat creates a second Postgres cluster with a name that is taken. Otherwise that is a 422.
	ClusterNamesRepeat bool
	// ClusterReadyBeforeHost shows a new cluster as ready for a moment before it has endpoints.
	ClusterReadyBeforeHost bool
	// DeletedClusterIs404 answers 404 for a deleted cluster, which otherwise reads "deleted".
	DeletedClusterIs404 bool
	// DuplicateDatabaseAccepted answers 201, not 400, to the create of a database that exists.
	DuplicateDatabaseAccepted bool
	// AbsentExtensionRefused answers 400, not 204, to the delete of an extension that is not installed.
	AbsentExtensionRefused bool
	// ReadOnlyTokenSeesNoPasswords keeps a Postgres user's password and the URL of Redis from a read-only token.
	ReadOnlyTokenSeesNoPasswords bool
	// AddOnTermsEnforced refuses to create a bucket until its organization has agreed to the provider's terms.
	AddOnTermsEnforced bool
	// NeedlessAgreementRefused refuses an agreement to terms that flyctl would not send: one for Redis, or a second one.
	NeedlessAgreementRefused bool
	// BucketNeedsAccelerate refuses a bucket's options if they lack "accelerate".
	BucketNeedsAccelerate bool
	// AddOnsStartPending gives a new add-on the status "creating", and then "ready". Otherwise it has none.
	AddOnsStartPending bool
	// TigrisOmitsOptions does not echo a bucket's options.
	TigrisOmitsOptions bool

	// ScopedTokenListsNoTokens lists no named tokens to a token of an organization or an app.
	ScopedTokenListsNoTokens bool
	// PolicyWritesAnswerNothing answers the writes of network policies with 204, so that a create returns no ID.
	PolicyWritesAnswerNothing bool
	// PolicyListSaysSelector lists a policy's selector under "selector", not "netpolSelector".
	PolicyListSaysSelector bool
	// PolicyNameOverwrites lets a new policy take the place of one of the same name. Otherwise the app has both.
	PolicyNameOverwrites bool
	// UnknownPolicyIDCreates creates a policy for an update whose ID is unknown. Otherwise that is a 404.
	UnknownPolicyIDCreates bool
	// EmptyPolicyListsRefused answers 400 to a policy without rules, ports or selected machines.
	EmptyPolicyListsRefused bool

	// SmallGraphQLPages caps a GraphQL connection's page at 2 nodes.
	SmallGraphQLPages bool
	// GraphQLBadTokenIs401 answers a bad token with 401, not 200 and an error.
	GraphQLBadTokenIs401 bool
	// GraphQLErrorsLackCodes leaves extensions.code out of field errors.
	GraphQLErrorsLackCodes bool
	// PersonalNeedsUserToken keeps GraphQL from resolving the slug "personal"
	// for a token that is scoped to an organization or an app.
	PersonalNeedsUserToken bool
	// DeployTokenKeepsPeers does not let an app's deploy token remove a peer.
	DeployTokenKeepsPeers bool
	// APIOnDefaultNetworkOnly hides _api.internal from peers of custom networks.
	APIOnDefaultNetworkOnly bool
}

// OtherAnswers returns [Quirks] with every switch set.
func OtherAnswers() Quirks {
	var q Quirks
	fields := reflect.ValueOf(&q).Elem()
	for i := range fields.NumField() {
		fields.Field(i).SetBool(true)
	}
	return q
}

// either returns ifFalse or ifTrue, depending on the condition. The false case comes first
// because the condition is usually a quirk, which is off by default.
func either[T any](condition bool, ifFalse, ifTrue T) T {
	if condition {
		return ifTrue
	}
	return ifFalse
}
