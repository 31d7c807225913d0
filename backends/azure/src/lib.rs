//! The backend `azurerm`. Internal.
