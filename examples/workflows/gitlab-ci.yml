# For .gitlab-ci.yml. Set the provider's key as a masked CI/CD variable.
retake:
  image: golang:1.26 # add what the agent needs
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  variables:
    GIT_DEPTH: '0' # the base must be in the clone
  cache:
    key: retake-answers
    paths: [.retake/answers]
  script:
    - git clone --depth 1 https://github.com/retake/retake /tmp/retake
    - go -C /tmp/retake build -o /usr/local/bin/retake ./action/cmd/retake
    - retake run --base "$CI_MERGE_REQUEST_DIFF_BASE_SHA" --junit retake.xml --html retake.html
  artifacts:
    when: always
    paths: [retake.html, .retake/result.json, .retake/takes]
    reports:
      junit: retake.xml
