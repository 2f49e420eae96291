package wire

// HeaderIgnored says, on a JSON answer, why the request was served without the credential that it offered.
// Its value is escaped as a URL's path is.
const HeaderIgnored = "Planton-Credential-Ignored"
