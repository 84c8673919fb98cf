import {GraphQLClient} from "graphql-request";

const client = new GraphQLClient(new URL("/graphql", location.href).href);
for (const id of ["coches", "liteiras"]) {
  const {room} = await client.request("query Room($id: ID!) { room(id: $id) { text picture } }", {id});
  const section = document.querySelector("main").appendChild(document.createElement("section"));
  section.innerHTML = `<p>${room.text}</p><img src="${room.picture}">`;
}
