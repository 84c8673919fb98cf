openapi: 3.0.3
info:
  title: The archive's public APIs
  version: set when served
  description: >-
    Find captures by URL, date or words, and fetch them. Access rules hold in every reply. Any site
    may read the replies. A timestamp is 14 digits, UTC.
paths:
  /cdx:
    get:
      operationId: listCaptures
      summary: List captures, in pywb's CDX dialect
      parameters:
        - $ref: "#/components/parameters/url"
        - $ref: "#/components/parameters/matchType"
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/collection"
        - $ref: "#/components/parameters/fl"
        - $ref: "#/components/parameters/collapse"
        - $ref: "#/components/parameters/collapseTime"
        - $ref: "#/components/parameters/sort"
        - $ref: "#/components/parameters/closest"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/page"
        - $ref: "#/components/parameters/pageSize"
        - $ref: "#/components/parameters/showNumPages"
        - name: filter
          in: query
          description: >-
            `field:text` keeps captures whose field contains the text, `=field:text` those where it
            is the text, and `~field:pattern` those where an RE2 pattern matches at its start. A
            leading `!` keeps the others.
          schema: {type: array, maxItems: 20, items: {type: string}}
        - name: output
          in: query
          schema: {type: string, enum: [cdxj, json, text], default: cdxj}
      responses:
        "200":
          description: One capture a line. With `showNumPages`, an object whose `pages` is the count.
          content:
            text/plain: {schema: {type: string}}
            text/x-ndjson: {schema: {$ref: "#/components/schemas/Capture"}}
        default: {$ref: "#/components/responses/Problem"}
  /cdx/search/cdx:
    get:
      operationId: searchCaptures
      summary: List captures, in the Internet Archive's CDX dialect
      parameters:
        - $ref: "#/components/parameters/url"
        - $ref: "#/components/parameters/matchType"
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/collection"
        - $ref: "#/components/parameters/fl"
        - $ref: "#/components/parameters/collapse"
        - $ref: "#/components/parameters/collapseTime"
        - $ref: "#/components/parameters/sort"
        - $ref: "#/components/parameters/closest"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/page"
        - $ref: "#/components/parameters/pageSize"
        - $ref: "#/components/parameters/showNumPages"
        - name: filter
          in: query
          description: >-
            `field:pattern` keeps captures whose whole field matches an RE2 pattern, and
            `~field:text` those whose field contains the text. A leading `!` keeps the others.
          schema: {type: array, maxItems: 20, items: {type: string}}
        - name: output
          in: query
          schema: {type: string, enum: [text, json], default: text}
        - name: showResumeKey
          in: query
          description: If more captures follow, end with an empty row and a row that holds a key.
          schema: {type: boolean}
        - name: resumeKey
          in: query
          description: Go on from the key that ended the previous reply to the same query.
          schema: {type: string}
        - name: showDupeCount
          in: query
          description: Add `dupecount`, the earlier rows of this reply with the same digest.
          schema: {type: boolean}
        - name: showSkipCount
          in: query
          description: Add `skipcount`, the captures filtered or collapsed away before the next row.
          schema: {type: boolean}
        - name: showGroupCount
          in: query
          description: Add `groupcount`, which counts those captures and the row's own.
          schema: {type: boolean}
        - name: lastSkipTimestamp
          in: query
          description: Add `endtimestamp`, the time of the last capture of that group.
          schema: {type: boolean}
        - name: showUniqCount
          in: query
          description: Add `groupcount` and `uniqcount`, the different digests in that group.
          schema: {type: boolean}
        - $ref: "#/components/parameters/callback"
      responses:
        "200":
          description: One capture a row. In JSON, the first row names the fields.
          content:
            text/plain: {schema: {type: string}}
            application/json: {schema: {type: array, items: {type: array, items: {type: string}}}}
        default: {$ref: "#/components/responses/Problem"}
  /wayback/available:
    get:
      operationId: findClosest
      summary: The nearest capture of a URL that is not an error
      parameters:
        - {name: url, in: query, required: true, schema: {type: string}}
        - name: timestamp
          in: query
          description: The date to be nearest to; by default the latest.
          schema: {$ref: "#/components/schemas/Date"}
        - $ref: "#/components/parameters/callback"
      responses:
        "200":
          description: "`archived_snapshots` is empty if there is none."
          content:
            application/json:
              schema:
                type: object
                required: [url, archived_snapshots]
                properties:
                  url: {type: string}
                  timestamp: {type: string}
                  archived_snapshots:
                    type: object
                    properties:
                      closest:
                        type: object
                        properties:
                          available: {type: boolean}
                          status: {type: string}
                          url: {type: string}
                          timestamp: {type: string}
        default: {$ref: "#/components/responses/Problem"}
  /textsearch:
    get:
      operationId: searchText
      summary: Search by words, list a URL's versions, or describe a capture
      description: As Arquivo.pt's API. Give one of `q`, `versionHistory` and `metadata`.
      parameters:
        - {name: q, in: query, description: "Words, as in the portal's box.", schema: {type: string}}
        - name: versionHistory
          in: query
          description: A URL, whose captures are listed from the newest.
          schema: {type: string}
        - {name: metadata, in: query, description: URL/TIMESTAMP, schema: {type: string}}
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/collection"
        - {name: siteSearch, in: query, description: "Sites, with commas.", schema: {type: string}}
        - name: type
          in: query
          description: Types such as html or pdf, with commas.
          schema: {type: string}
        - {name: language, in: query, description: "Codes, with commas.", schema: {type: string}}
        - name: offset
          in: query
          description: A search gives its first 10,000 hits only.
          schema: {type: integer, minimum: 0, default: 0}
        - name: maxItems
          in: query
          description: More than 500 is taken as 500.
          schema: {type: integer, minimum: 0, default: 50}
        - name: fields
          in: query
          description: >-
            The fields of each item, with commas; by default all but fileName, offset and encoding.
          schema: {type: string}
        - name: dedupField
          in: query
          schema: {type: string, enum: [url, site, title], default: url}
        - name: dedupValue
          in: query
          description: >-
            The most items with one value of `dedupField`; by default 1 for a URL and 2 for a site
            or title. Below 1, there is no limit.
          schema: {type: integer, minimum: -1}
        - name: itemsPerSite
          in: query
          description: Short for `dedupField=site` with this `dedupValue`.
          schema: {type: integer, minimum: -1}
        - {name: prettyPrint, in: query, schema: {type: boolean}}
        - $ref: "#/components/parameters/callback"
      responses:
        "200":
          description: One page of items.
          content:
            application/json:
              schema:
                type: object
                properties:
                  serviceName: {type: string}
                  linkToService: {type: string}
                  estimated_nr_results: {type: integer}
                  next_page: {type: string, nullable: true}
                  previous_page: {type: string, nullable: true}
                  request_parameters: {type: object}
                  response_items: {type: array, items: {$ref: "#/components/schemas/Item"}}
        default: {$ref: "#/components/responses/Problem"}
  /textextracted:
    get:
      operationId: getText
      summary: The text that was extracted from a capture
      parameters:
        - {name: m, in: query, required: true, description: URL/TIMESTAMP, schema: {type: string}}
      responses:
        "200": {description: The text., content: {text/plain: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Problem"}
  /imagesearch:
    get:
      operationId: searchPictures
      summary: Search for pictures
      description: As Arquivo.pt's image search API. There is one item for each content.
      parameters:
        - {name: q, in: query, description: "Words, as in the portal's box.", schema: {type: string}}
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/collection"
        - {name: siteSearch, in: query, description: "Sites, with commas.", schema: {type: string}}
        - {name: type, in: query, description: "Such as png or jpeg, with commas.", schema: {type: string}}
        - name: size
          in: query
          description: By area. `sm` is up to 256 by 256 pixels, and `md` up to 900 by 900.
          schema: {type: string, enum: [all, sm, md, lg]}
        - {name: sort, in: query, schema: {type: string, enum: ["imgTstamp,desc", "imgTstamp,asc"]}}
        - name: offset
          in: query
          description: A search gives its first 10,000 hits only.
          schema: {type: integer, minimum: 0, default: 0}
        - name: maxItems
          in: query
          description: More than 200 is taken as 200.
          schema: {type: integer, minimum: 0, default: 50}
        - {name: fields, in: query, description: "The fields of each item, with commas.", schema: {type: string}}
        - name: more
          in: query
          description: Any of pageHost, matchingImages and matchingPages, with commas.
          schema: {type: string}
        - {name: prettyPrint, in: query, schema: {type: boolean}}
        - $ref: "#/components/parameters/callback"
      responses:
        "200":
          description: One page of items.
          content:
            application/json:
              schema:
                type: object
                properties:
                  serviceName: {type: string}
                  linkToService: {type: string}
                  linkToMoreFields: {type: string}
                  nextPage: {type: string, nullable: true}
                  previousPage: {type: string, nullable: true}
                  totalItems: {type: integer}
                  numberOfResponseItems: {type: integer}
                  offset: {type: integer}
                  responseItems: {type: array, items: {type: object}}
        default: {$ref: "#/components/responses/Problem"}
  /thumbnail:
    get:
      operationId: getThumbnail
      summary: A thumbnail of a picture that search has indexed
      parameters:
        - {name: url, in: query, required: true, schema: {type: string}}
        - {name: timestamp, in: query, description: By default the latest capture., schema: {type: string}}
      responses:
        "200": {description: The thumbnail., content: {image/*: {schema: {type: string, format: binary}}}}
        default: {$ref: "#/components/responses/Problem"}
  /screenshot:
    get:
      operationId: getScreenshot
      summary: The screenshot that a browser took when it captured a page
      parameters:
        - {name: url, in: query, required: true, schema: {type: string}}
        - {name: timestamp, in: query, description: By default the latest capture., schema: {type: string}}
      responses:
        "200": {description: The picture., content: {image/*: {schema: {type: string, format: binary}}}}
        default: {$ref: "#/components/responses/Problem"}
  /web/{url}:
    get:
      operationId: timeGate
      summary: Memento TimeGate (RFC 7089)
      parameters:
        - $ref: "#/components/parameters/original"
        - name: Accept-Datetime
          in: header
          schema: {type: string, example: "Tue, 05 Mar 2019 12:00:00 GMT"}
      responses:
        "302": {description: To the nearest memento. Link names its neighbours and the TimeMap.}
        default: {$ref: "#/components/responses/ProblemPage"}
  /web/timemap/link/{url}:
    get:
      operationId: timeMap
      summary: Memento TimeMap (RFC 7089)
      parameters:
        - $ref: "#/components/parameters/original"
      responses:
        "200":
          description: Every memento of the URL, oldest first.
          content: {application/link-format: {schema: {type: string}}}
        default: {$ref: "#/components/responses/ProblemPage"}
  /web/{timestamp}/{url}:
    get:
      operationId: memento
      summary: The capture nearest to a date
      parameters:
        - name: timestamp
          in: path
          required: true
          description: 4 to 14 digits, then `id_` for the body as archived or `mp_` for no banner.
          schema: {type: string, pattern: "^[0-9]{4,14}([a-z]{2,4}_)?$"}
        - $ref: "#/components/parameters/original"
        - {name: Range, in: header, schema: {type: string, example: bytes=0-1023}}
      responses:
        "200": {description: "The capture, with its archived status and a Memento-Datetime header."}
        "206": {description: The range that was asked for.}
        default: {$ref: "#/components/responses/ProblemPage"}
components:
  parameters:
    original: {name: url, in: path, required: true, schema: {type: string}}
    url:
      name: url
      in: query
      required: true
      description: A URL; `example.pt/news/*` for a prefix; `*.example.pt` for a domain.
      schema: {type: string}
    matchType:
      name: matchType
      in: query
      schema: {type: string, enum: [exact, prefix, host, domain], default: exact}
    from: {name: from, in: query, schema: {$ref: "#/components/schemas/Date"}}
    to:
      name: to
      in: query
      description: All of the period named is included.
      schema: {$ref: "#/components/schemas/Date"}
    collection: {name: collection, in: query, description: A crawl's name., schema: {type: string}}
    fl:
      name: fl
      in: query
      description: >-
        Fields, with commas: urlkey, timestamp, url or original, mime or mimetype, status or
        statuscode, digest, length, offset, filename, crawl, redirect, method, sha256, size, revisit;
        and the counters dupecount, skipcount, groupcount, endtimestamp and uniqcount.
      schema: {type: string}
    collapse:
      name: collapse
      in: query
      description: Of each run of captures alike in `field`, or in `field:N` characters, keep the first.
      schema: {type: array, maxItems: 20, items: {type: string}}
    collapseTime:
      name: collapseTime
      in: query
      description: For each URL, keep the first capture of each period of this many digits.
      schema: {type: integer, minimum: 0}
    sort: {name: sort, in: query, schema: {type: string, enum: [regular, reverse, closest]}}
    closest:
      name: closest
      in: query
      description: Order the captures by their distance from this date.
      schema: {$ref: "#/components/schemas/Date"}
    limit:
      name: limit
      in: query
      description: The first N captures or, if negative, the last. The archive has a limit of its own.
      schema: {type: integer}
    offset: {name: offset, in: query, schema: {type: integer, minimum: 0}}
    page:
      name: page
      in: query
      description: From 0. A page past the last is a 400.
      schema: {type: integer, minimum: 0}
    pageSize:
      name: pageSize
      in: query
      description: Captures in a page.
      schema: {type: integer, minimum: 1, default: 15000}
    callback:
      name: callback
      in: query
      description: >-
        Send a JSON reply as application/javascript that calls this function. It holds only what
        the public may see, even in a reading room. A failure stays JSON.
      schema: {type: string, maxLength: 128}
    showNumPages: {name: showNumPages, in: query, schema: {type: boolean}}
  responses:
    Problem:
      description: >-
        400 a bad parameter, which is named; 404 not archived; 429 too many requests; 451 hidden by
        an access rule; 503 part of the archive is down. 429 and 503 carry Retry-After.
      content:
        application/json:
          schema: {type: object, required: [error], properties: {error: {type: string}}}
    ProblemPage:
      description: 400, 404, 429, 451 or 503 as for the other APIs, with no Memento-Datetime header.
  schemas:
    Date: {type: string, description: "2019, 2019-03, 2019-03-05, or 1 to 14 digits.", example: "2019"}
    Capture:
      type: object
      description: A revisit shows the status and type of the response that it stands for.
      properties:
        urlkey: {type: string}
        timestamp: {type: string}
        url: {type: string}
        mime: {type: string}
        status: {type: string}
        digest: {type: string, description: "SHA-1 of the payload as sent, in base 32."}
        length: {type: string}
        offset: {type: string}
        filename: {type: string}
        crawl: {type: string}
    Item:
      type: object
      properties:
        title: {type: string, description: Plain text.}
        originalURL: {type: string}
        tstamp: {type: string}
        date: {type: string, description: Seconds since 1970.}
        snippet: {type: string, description: "HTML: escaped text, with the words found in em."}
        mimeType: {type: string}
        statusCode: {type: integer, nullable: true}
        language: {type: string, nullable: true}
        contentLength: {type: integer, nullable: true}
        digest: {type: string}
        collection: {type: string}
        linkToArchive: {$ref: "#/components/schemas/Link"}
        linkToNoFrame: {$ref: "#/components/schemas/Link"}
        linkToOriginalFile: {$ref: "#/components/schemas/Link"}
        linkToExtractedText: {$ref: "#/components/schemas/Link"}
        linkToMetadata: {$ref: "#/components/schemas/Link"}
        linkToScreenshot: {type: string, nullable: true, description: Null unless a browser took one.}
        fileName: {type: string, description: The WARC file's key in the store.}
        offset: {type: integer, description: Where the record starts in that file.}
        encoding: {type: string, nullable: true, description: "The charset, if the body is text."}
    Link: {type: string, nullable: true, description: Null if it would be too long to request.}
