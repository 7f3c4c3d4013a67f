package report

type TeardownDocument = teardownDocument
