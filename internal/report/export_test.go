package report

type (
	TeardownDocument = teardownDocument
	VersionDocument  = versionDocument
)
