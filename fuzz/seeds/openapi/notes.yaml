openapi: 3.0.3
servers: [{url: "/{v}", variables: {v: {default: v1}}}]
security: [{key: []}]
paths:
  /notes/{id}:
    parameters: [&id {name: id, in: path, style: matrix, schema: {type: integer}}]
    patch:
      operationId: update
      parameters: [*id, {name: f, in: query, style: deepObject, schema: {$ref: "#/components/schemas/Note"}}]
      requestBody: {required: true, content: {application/json: {schema: {allOf: [{$ref: "#/components/schemas/Note"}, {required: [t]}]}}}}
    post:
      requestBody: {content: {multipart/form-data: {schema: {properties: {f: {format: binary}}}, encoding: {f: {explode: true}}}}}
components:
  securitySchemes: {key: {type: apiKey, in: query, name: k}}
  schemas:
    Note: {properties: {t: {type: string, nullable: true, enum: [a], pattern: "^a"}, id: {readOnly: true}, more: {items: {$ref: "#/components/schemas/Any"}}}}
    Any: {oneOf: [{$ref: "#/components/schemas/Note"}], discriminator: {propertyName: t, mapping: {a: Note}}}
