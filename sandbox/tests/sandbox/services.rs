//! Clients for the services other than WSFEv1.

use talonario_sandbox::Response;

use crate::client::*;

pub struct Service {
    path: &'static str,
    namespace: &'static str,
    ticket: &'static str,
}

pub const WSFEX: Service =
    Service { path: "/wsfexv1/service.asmx", namespace: "http://ar.gov.afip.dif.fexv1/", ticket: "wsfex" };
pub const WSMTXCA: Service = Service {
    path: "/wsmtxca/services/MTXCAService",
    namespace: "http://impl.service.wsmtxca.afip.gov.ar/service/",
    ticket: "wsmtxca",
};
pub const PADRON: Service = Service {
    path: "/sr-padron/webservices/personaServiceA5",
    namespace: "http://a5.soap.ws.server.puc.sr/",
    ticket: "ws_sr_constancia_inscripcion",
};

/// A ticket for one additional service.
pub struct ServiceSession {
    service: Service,
    pub ticket: Ticket,
}

impl ServiceSession {
    pub fn log_in(service: Service, client: &Client) -> Self {
        Self { ticket: Ticket::acquire(&client.arca, client.now, service.ticket), service }
    }

    pub fn post(&self, client: &Client, operation: &str, body: &str) -> Response {
        let Service { path, namespace, .. } = self.service;
        let action = if path == PADRON.path { String::new() } else { format!("{namespace}{operation}") };
        client.arca.handle_with(client.now, path, Some(&action), body, client.fault.as_ref())
    }

    pub fn build_request(&self, operation: &str, content: &str) -> String {
        let (Service { path, namespace, .. }, Ticket { token, sign, cuit }) = (&self.service, &self.ticket);
        if *path == WSFEX.path {
            return self.ticket.build_request(operation, content).replace(NAMESPACE, namespace);
        }
        let auth =
            format!("<token>{token}</token><sign>{sign}</sign><cuitRepresentada>{cuit}</cuitRepresentada>");
        let (root, auth) = if *path == PADRON.path {
            (operation.to_owned(), auth)
        } else {
            (format!("{operation}Request"), format!("<authRequest>{auth}</authRequest>"))
        };
        build_envelope(&format!(r#"<s:{root} xmlns:s="{namespace}">{auth}{content}</s:{root}>"#))
    }

    pub fn call(&self, client: &Client, operation: &str, content: &str) -> String {
        self.post(client, operation, &self.build_request(operation, content)).body
    }
}

/// The codes of a reply of WSFEXv1.
pub fn list_wsfex_codes(xml: &str) -> Vec<i32> {
    list_texts(xml, "ErrCode").iter().map(|code| code.parse().unwrap()).filter(|code| *code != 0).collect()
}

/// The codes of the errors and observations in a reply of WSMTXCA.
pub fn list_wsmtxca_codes(xml: &str) -> Vec<i32> {
    assert_eq!(list_texts(xml, "faultstring"), [""; 0]);
    let notices = xml.split("<codigoDescripcion><codigo>").skip(1);
    notices.map(|rest| rest.split('<').next().unwrap().parse().unwrap()).collect()
}

/// A valid export of goods for 250 dollars, whose number is also its `Id`.
pub fn build_export(number: i64, changes: &str) -> String {
    let fields = build_xml(&format!(
        "Id={number} Cbte_Tipo=19 Punto_vta=7 Cbte_nro={number} Tipo_expo=1 Permiso_existente=N Dst_cmp=203 \
         Cliente=Cliente Domicilio_cliente=Rua Id_impositivo=X1 Moneda_Id=DOL Moneda_ctz=1100 Imp_total=250.00 \
         Forma_pago=Giro Incoterms=FOB Idioma_cbte=1 \
         Items/Item=Pro_ds:Vino,Pro_qty:2,Pro_umed:7,Pro_precio_uni:150,Pro_bonificacion:50,Pro_total_item:250 {changes}"
    ));
    format!("<Cmp>{fields}</Cmp>")
}

pub const ITEM: &str = "unidadesMtx:1,codigoMtx:7790001001054,descripcion:Yerba,cantidad:2,codigoUnidadMedida:7,\
                        precioUnitario:60.5,codigoCondicionIVA:5,importeItem:121";

/// A valid class B sale of 121.00 for WSMTXCA. `changes` replace fields in position, because the schema is ordered.
pub fn build_itemized_sale(root: &str, number: i64, changes: &str) -> String {
    let base = format!(
        "codigoTipoComprobante=6 numeroPuntoVenta=4 numeroComprobante={number} fechaEmision codigoAutorizacion \
         codigoTipoDocumento numeroDocumento condicionIVAReceptor=5 importeGravado=100 importeExento \
         importeSubtotal=100 importeTotal=121 codigoMoneda=PES cotizacionMoneda=1 codigoConcepto=1 \
         fechaVencimientoPago fechaHoraGen arrayItems/item={ITEM} arraySubtotalesIVA/subtotalIVA=codigo:5,importe:21 \
         arrayDatosAdicionales/datoAdicional"
    );
    let get_field_name = |field: &str| field.split('=').next().map(str::to_owned);
    let apply_changes = |field| {
        changes
            .split_whitespace()
            .rfind(|change| get_field_name(change) == get_field_name(field))
            .unwrap_or(field)
    };
    format!(
        "<{root}>{}</{root}>",
        build_xml(&base.split(' ').map(apply_changes).collect::<Vec<_>>().join(" "))
    )
}
