// The prepare phase. OSS-CRS runs it in a CRS's folder. The context is the top of crs's source.
group "default" {
  targets = ["crs"]
}

target "crs" {
  context    = "../.."
  dockerfile = "oss-crs/images/crs.Dockerfile"
  tags       = ["crs-files:1.0.0"]
}
